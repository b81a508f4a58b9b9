# @package _global_
# The table's own recipe. Each option before it in recipe_steps takes one more part away.
variant: 5. with a rising and falling rate
