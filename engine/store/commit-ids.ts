export const commitId = (run: string, position: number): string =>
  `${run}/${String(position).padStart(9, "0")}`;

export const runOfCommit = (id: string): string => id.slice(0, id.lastIndexOf("/"));
