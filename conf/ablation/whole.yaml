# @package _global_
variant: the whole recipe
