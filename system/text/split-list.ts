/** The words of a list that is written with commas, spaces or both. */
export const splitList = (text = ''): string[] => text.split(/[\s,]+/).filter(Boolean);
