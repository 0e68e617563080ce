/** How many ms to wait before trying again: `first`, doubled for each earlier failure, up to `longest`. */
export const backoff = (failures: number, first = 250, longest = 5000): number =>
  Math.min(first * 2 ** failures, longest);
