import { createHash } from "node:crypto";

export type Random = ReturnType<typeof randomFrom>;

/** Each topic has its own stream, so that its choices do not depend on how the others interleave. */
export function randomFrom(seed: number, topic: string) {
  let draws = 0;
  const next = () =>
    createHash("sha256").update(`${seed}/${topic}/${draws++}`).digest().readUInt32BE() / 2 ** 32;
  const below = (bound: number) => Math.floor(next() * bound);
  return {
    below,
    chance: (share: number) => next() < share,
    pick: <Item>(items: readonly Item[]) => items[below(items.length)]!,
    shuffle: <Item>(items: readonly Item[]) =>
      items
        .map((item) => ({ item, place: next() }))
        .sort((one, other) => one.place - other.place)
        .map(({ item }) => item),
  };
}
