import type { ReactNode } from "react";
import type { Attached, Block } from "../model.js";
import { Surface } from "./blocks/blocks.js";
import { Mrkdwn } from "./blocks/mrkdwn.js";

/** A pasted table, a forward, or an app's alert. */
export function AttachedView({ attached }: { attached: Attached }): ReactNode {
  const { author_name, title, text, fields, attachments, files } = attached;
  const blocks = attached.blocks ?? attached.message_blocks?.[0]?.message.blocks;
  if (attached.blocks?.[0]?.type === "table") return <PastedTable block={attached.blocks[0]} />;
  return (
    <blockquote>
      {author_name && (
        <div>
          <strong>{author_name}</strong> <small>Forwarded</small>
        </div>
      )}
      {title && <strong>{title}</strong>}
      {blocks ? (
        <Surface id="" blocks={blocks.filter(({ type }) => type !== "actions")} />
      ) : (
        text && <Mrkdwn text={text} />
      )}
      {fields?.map((field) => (
        <Mrkdwn key={field.title} text={`*${field.title}*\n${field.value}`} />
      ))}
      {attachments?.map((inner, index) => (
        <AttachedView key={index} attached={inner} />
      ))}
      {files?.map(({ id, name }) => (
        <div key={id}>{name}</div>
      ))}
    </blockquote>
  );
}

function PastedTable({ block }: { block: Block }): ReactNode {
  return (
    <div className="markdown">
      <table>
        <tbody>
          {(block.rows as { text: string }[][]).map((row, index) => (
            <tr key={index}>
              {row.map(({ text }, column) => (
                <td key={column}>{text}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
