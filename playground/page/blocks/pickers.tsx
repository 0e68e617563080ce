import { X } from "lucide-react";
import type { ReactNode } from "react";
import { takesMany } from "../../blocks/entries.js";
import { optionsOf } from "../../blocks/read.js";
import type { Control, Option } from "../../model.js";
import { useSession } from "../session.js";
import { nameOf } from "./form.js";
import { TextObject } from "./mrkdwn.js";
import { withEmoji } from "./tokens.js";

export interface Field {
  id?: string;
  control: Control;
  entry: unknown;
  placeholder?: string;
  choose: (entry: unknown) => void;
}

/** An option, or the id of a person. */
type Choice = Option | string;

const valueOf = (choice: Choice): string => (typeof choice === "string" ? choice : choice.value);
const listOf = <T,>(entry: unknown): T[] => [entry ?? []].flat() as T[];

function useLabels(): (choice: Choice) => string {
  const { users } = useSession();
  return (choice) =>
    typeof choice === "string"
      ? (users.find(({ id }) => id === choice)?.real_name ?? choice)
      : withEmoji(choice.text.text);
}

export function Chips({
  labels,
  onRemove,
}: {
  labels: string[];
  onRemove: (index: number) => void;
}): ReactNode {
  if (labels.length === 0) return null;
  return (
    <div className="chips">
      {labels.map((label, index) => (
        <span className="chip" key={index}>
          {label}{" "}
          <button title={`Remove ${label}`} onClick={() => onRemove(index)}>
            <X size={13} />
          </button>
        </span>
      ))}
    </div>
  );
}

export function Select({ id, control, entry, placeholder = "Select", choose }: Field): ReactNode {
  const { users } = useSession();
  const labelOf = useLabels();
  const [chosen, isMany] = [listOf<Choice>(entry), takesMany(control)];
  const all: Choice[] = control.type.includes("static") ? optionsOf(control) : users.map(({ id }) => id);
  const offered = all.filter((choice) => !isMany || !chosen.map(valueOf).includes(valueOf(choice)));
  const current = isMany ? undefined : chosen[0];
  const note = typeof current === "object" && current.description;
  const pick = (value: string): void => {
    const choice = all.find((choice) => valueOf(choice) === value) ?? null;
    choose(isMany ? [...chosen, choice] : choice);
  };
  return (
    <div className="picker">
      {isMany && (
        <Chips labels={chosen.map(labelOf)} onRemove={(index) => choose(chosen.toSpliced(index, 1))} />
      )}
      <select
        id={id}
        className="field"
        data-control={nameOf(control)}
        aria-label={id ? undefined : placeholder}
        value={current ? valueOf(current) : ""}
        onChange={(event) => pick(event.target.value)}
      >
        <option value="" hidden={!id || isMany}>
          {placeholder}
        </option>
        {offered.map((choice) => (
          <option key={valueOf(choice)} value={valueOf(choice)}>
            {labelOf(choice)}
          </option>
        ))}
      </select>
      {id && note && <small>{note.text}</small>}
    </div>
  );
}

export function Checkboxes({ control, entry, choose }: Field): ReactNode {
  const chosen = listOf<Option>(entry);
  return (
    <div className="ticks">
      {optionsOf(control).map((option) => {
        const others = chosen.filter(({ value }) => value !== option.value);
        const isOn = others.length < chosen.length;
        const toggled = isOn ? others : [...others, option];
        return (
          <label key={option.value}>
            <input type="checkbox" checked={isOn} onChange={() => choose(toggled)} />
            <div>
              <TextObject text={option.text} />
              {option.description && (
                <small>
                  <TextObject text={option.description} />
                </small>
              )}
            </div>
          </label>
        );
      })}
    </div>
  );
}
