# @package _global_
variant: binary cross-entropy in place of the softmax
loss: bce
