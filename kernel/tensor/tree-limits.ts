// Limits on nested arrays and records of tensors, which `grad` and `save` take.
export const MAX_TREE_DEPTH = 64
/** The same parts may be shared many times over, so a small value can be a vast tree. */
export const MAX_TREE_ENTRIES = 2 ** 20
