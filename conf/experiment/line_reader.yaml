# @package _global_
# The shipped line reader, from nothing. `twincaps learn` then teaches it one book.
defaults:
  - override /model: line_reader
  - override /data: writing
  - _self_

title: The line reader
