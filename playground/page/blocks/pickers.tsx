import { Ellipsis, X } from "lucide-react";
import { type ReactNode, useId, useRef, useState } from "react";
import { takesMany } from "../../blocks/entries.js";
import { optionsOf } from "../../blocks/read.js";
import type { Control, Option, SlackFile } from "../../model.js";
import { useSession } from "../session.js";
import { TextObject } from "./mrkdwn.js";
import { useOpenLink, withEmoji } from "./tokens.js";

export interface Field {
  id?: string;
  control: Control;
  entry: unknown;
  placeholder?: string;
  choose: (entry: unknown) => void;
}

/** An option, or the id of a person or channel. */
type Choice = Option | string;

const valueOf = (choice: Choice): string => (typeof choice === "string" ? choice : choice.value);
const listOf = <T,>(entry: unknown): T[] => [entry ?? []].flat() as T[];

function useLabels(): (choice: Choice) => string {
  const { users, channels } = useSession();
  return (choice) => {
    if (typeof choice !== "string") return withEmoji(choice.text.text);
    return (
      users.find(({ id }) => id === choice)?.real_name ??
      `#${channels.find(({ id }) => id === choice)?.name ?? choice}`
    );
  };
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
  const { users, channels } = useSession();
  const labelOf = useLabels();
  const [chosen, isMany] = [listOf<Choice>(entry), takesMany(control)];
  const named = control.type.includes("users") ? users : channels.filter((channel) => !channel.is_im);
  const all: Choice[] = control.type.includes("static") ? optionsOf(control) : named.map(({ id }) => id);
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

export function SearchSelect({
  id,
  control,
  entry,
  placeholder = "Search",
  choose,
  search,
}: Field & { search: (query: string) => Promise<Option[]> }): ReactNode {
  const [query, setQuery] = useState("");
  const [found, setFound] = useState<Option[]>([]);
  const latest = useRef(0);
  const labelOf = useLabels();
  const [chosen, isMany] = [listOf<Option>(entry), takesMany(control)];
  async function look(text: string): Promise<void> {
    const turn = ++latest.current;
    setQuery(text);
    const options = await search(text);
    if (turn === latest.current) setFound(options);
  }
  function pick(option: Option): void {
    latest.current++;
    setQuery("");
    setFound([]);
    choose(isMany ? [...chosen.filter(({ value }) => value !== option.value), option] : option);
  }
  return (
    <div className="picker">
      <Chips
        labels={chosen.map(labelOf)}
        onRemove={(index) => choose(isMany ? chosen.toSpliced(index, 1) : null)}
      />
      <input
        id={id}
        className="field"
        type="search"
        autoComplete="off"
        placeholder={placeholder}
        value={query}
        onClick={() => void look(query)}
        onChange={(event) => void look(event.target.value)}
      />
      {found.length > 0 && (
        <div className="menu" role="listbox">
          {found.map((option) => (
            <button key={option.value} role="option" aria-selected={false} onClick={() => pick(option)}>
              {labelOf(option)} <small>{option.description?.text}</small>
            </button>
          ))}
        </div>
      )}
    </div>
  );
}

export function Ticks({ control, entry, choose }: Field): ReactNode {
  const name = useId();
  const chosen = listOf<Option>(entry);
  return (
    <div className="ticks">
      {optionsOf(control).map((option) => {
        const others = chosen.filter(({ value }) => value !== option.value);
        const isOn = others.length < chosen.length;
        const toggled = isOn ? others : [...others, option];
        return (
          <label key={option.value}>
            <input
              type={takesMany(control) ? "checkbox" : "radio"}
              name={name}
              checked={isOn}
              onChange={() => choose(takesMany(control) ? toggled : option)}
            />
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

export function Overflow({ control, choose }: Field): ReactNode {
  const menu = useId();
  const openLink = useOpenLink();
  const pick = (option: Option): void => {
    choose(option);
    if (option.url) openLink(option.url);
  };
  return (
    <>
      <button className="button" title="More options" popoverTarget={menu}>
        <Ellipsis size={16} />
      </button>
      <div id={menu} className="menu" popover="auto" role="menu">
        {optionsOf(control).map((option) => (
          <button key={option.value} role="menuitem" popoverTarget={menu} onClick={() => pick(option)}>
            {withEmoji(option.text.text)}
          </button>
        ))}
      </div>
    </>
  );
}

export function FilePicker({ id, entry, choose }: Field): ReactNode {
  const { upload } = useSession();
  const files = listOf<SlackFile>(entry);
  const add = async (chosen: Iterable<File>): Promise<void> => choose([...files, ...(await upload(chosen))]);
  return (
    <div className="picker">
      <Chips
        labels={files.map((file) => file.name)}
        onRemove={(index) => choose(files.toSpliced(index, 1))}
      />
      <label className="button">
        Choose files
        <input
          id={id}
          type="file"
          multiple
          value=""
          onChange={(event) => void add(event.target.files ?? [])}
        />
      </label>
    </div>
  );
}
