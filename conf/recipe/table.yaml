# @package _global_
# Changes nothing: a sweep over recipes compares the others with it.
variant: the table's recipe
