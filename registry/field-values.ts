// What the schema and `import` must agree on. It is apart from the schema, so that the generators load no zod.
export const NAME_PATTERN = /^(?!__proto__$)\w[\w-]{0,63}$/;

/** Keeps milliseconds within the 32 bits of a timer. */
export const MOST_SECONDS = 2_000_000;

export const APPROVAL_MODES = ['approve', 'auto', 'prompt', 'writes'] as const;
