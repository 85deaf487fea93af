# The rows as they are
_target_: null
