# Each group is `images` drawings of each of `classes` characters of one alphabet.
_target_: twincaps.data.Dense
groups: 2
classes: 20
images: 4
