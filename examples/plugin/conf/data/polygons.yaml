defaults:
  - base
  - _self_

name: polygons
_target_: shapes.Polygons
corners: 5
