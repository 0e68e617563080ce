/** The MongoDB update that stores these changes, where undefined removes a field. Mongoose leaves those out of `$set`. */
export function updateOf(changes: object): { $set: object; $unset: object } {
  const removed = Object.entries(changes).filter(([, value]) => value === undefined);
  return { $set: changes, $unset: Object.fromEntries(removed.map(([field]) => [field, ""])) };
}
