# yaml-language-server: $schema=../../schemas/test.json
name: A fix is sent back once, and the second one is committed
workflow: fix-bug
inputs: { report: The total of an empty cart throws. }

mocks:
  task:fix:
    - asks: npm test
    - asks: git push --force
    - result: { branch: threadrun/fix, tree: first, diff: "+  if (!items.length) return 0;" }
    - asks: npm test
    - result: { branch: threadrun/fix, tree: second, diff: "+  return items.reduce(add, 0);" }
  git.commit: { result: {} }

steps:
  - approve: fix
  - reject: fix
  - changes: review
    comment: Give reduce a start value instead.
  - approve: fix
  - approve: review

expect:
  status: completed
  calls:
    - { tool: git.commit, with: { tree: second } }
