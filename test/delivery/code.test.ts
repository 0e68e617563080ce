import fc from "fast-check";
import { expect, test } from "vitest";
import { acceptMessageBlocks } from "../../playground/blocks/check.js";
import { inert, settledPart, splitMarkdown } from "../../views/markdown.js";
import { proseBlocks, styled } from "../../views/prose.js";
import { finish, replies } from "../support/model.js";
import { startTestProduct } from "../support/product.js";

const samples = [
  "grep -E '^[a-z](x|y)$' hosts",
  "notify('<@U0ADMIN> <!here> @here <#C0GENERAL>')",
  "[docs](https://example.com) <https://example.com|docs>",
  '<a href="/">a &lt; b &amp;&amp; **c**</a>',
  "[section]: value",
];

/** What rich text shows as code, in order. */
const exactCode = (blocks: any[]): string[] =>
  blocks
    .flatMap((block) => (block.type === "rich_text" ? block.elements : []))
    .flatMap(({ type, elements }) =>
      elements.filter((each: any) => type === "rich_text_preformatted" || each.style?.code),
    )
    .map(({ text }) => text);

test.each(samples)("%s is exact in every kind of code block", (code) => {
  for (const block of [
    `\`\`\`sh\n${code}\n\`\`\``,
    `~~~\r\n${code}\r\n~~~`,
    `1. Run:\n   \`\`\`\n   ${code}\n   \`\`\``,
    `> \`\`\`\n> ${code}\n> \`\`\``,
    `\`\`\`\n${code}`,
  ]) {
    const blocks = proseBlocks(`Try:\n\n${block}`);
    expect(exactCode(blocks), block).toEqual([code]);
    expect(exactCode([styled(block)]), block).toEqual([code]);
  }
});

test("only the paragraph with such code leaves Markdown, and the words around it stay defused", () => {
  expect(
    proseBlocks("# Hi <!here>\n\n**Use** `[a-z](x|y)`, see https://example.com/a.\n\n`ls` [it](//a.example)"),
  ).toEqual([
    { type: "markdown", text: "# Hi &lt;!here>\n\n" },
    {
      type: "rich_text",
      elements: [
        {
          type: "rich_text_section",
          elements: [
            { type: "text", text: "Use", style: { bold: true } },
            { type: "text", text: " " },
            { type: "text", text: "[a-z](x|y)", style: { code: true } },
            { type: "text", text: ", see " },
            { type: "link", url: "https://example.com/a" },
            { type: "text", text: "." },
          ],
        },
      ],
    },
    { type: "markdown", text: "`ls` [it] (//a.example)" },
  ]);
});

test("wherever a long reply is split, its code is all there", () => {
  const span = "echo <!here> [a](b|c) @here";
  const lines = Array.from({ length: 9 }, (_, index) => `\t${span} ${index}`);
  const text = `${`Run \`${span}\` now. `.repeat(9)}\n\`\`\`\n${lines.join("\n")}\n\`\`\`\nDone.`;
  for (let size = 80; size < 200; size++) {
    const code = exactCode(splitMarkdown(text, size).flatMap(proseBlocks)).filter((each) => each.trim());

    expect(code.join("\n").split("\n"), `at ${size}`).toEqual([...Array(9).fill(span), ...lines]);
  }
});

test("any mix of code and live tokens fits a message, and its Markdown is inert, also while it is written", () => {
  const piece = fc.constantFrom(
    "`",
    "``",
    "\n```\n",
    "\n\n",
    "\n",
    "    ",
    "> ",
    "\\",
    "a ",
    "**",
    "<!here>",
    "<@U1",
    "[a](//b|c)",
  );
  const property = fc.property(
    fc.array(piece, { maxLength: 40 }),
    fc.constantFrom(1, 200),
    (pieces, times) => {
      const text = pieces.join("").repeat(times);
      for (const part of splitMarkdown(settledPart(text), 8000).filter((each) => each.trim())) {
        const blocks = proseBlocks(part);
        acceptMessageBlocks(blocks);
        for (const block of blocks) if (block.type === "markdown") expect(inert(block.text)).toBe(block.text);
      }
    },
  );

  fc.assert(property, { seed: 7, numRuns: 200 });
});

test("a streamed reply, a summary and a say show their code as written", async () => {
  const [inReply, inSummary, inSay] = samples;
  const tasks = {
    work: { agent: { prompt: "Work." } },
    tell: { needs: ["work"], say: `Then \`${inSay}\`.` },
  };
  const product = await startTestProduct({ workflows: { job: { audience: "participants", tasks } } });
  try {
    const text = [
      "Try this:\n",
      `\`\`\`\n${inReply!.slice(0, 16)}`,
      `${inReply!.slice(16)}\n\`\`\`\n`,
      "That is all.",
    ];
    product.model.script = replies({ text, pauseMs: 500, ...finish(`Ran \`${inSummary}\`.`) });

    await product.reaches(await product.start("job"), "completed");

    for (const shown of [inReply, inSummary, inSay, "That is all."])
      await product.slack.as("initiator").waitForMessage(shown!);
    expect(product.slack.violations).toEqual([]);
  } finally {
    await product.stop();
  }
});
