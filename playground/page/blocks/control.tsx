import { DateTime } from "luxon";
import { type KeyboardEvent, type ReactNode, useState } from "react";
import { dispatches, entryOf, withEntry } from "../../blocks/entries.js";
import type { Placed } from "../../blocks/read.js";
import type { Confirm, Entries, SlackFile } from "../../model.js";
import { Dialog } from "../dialog.js";
import { useSession } from "../session.js";
import { type Form, nameOf } from "./form.js";
import { TextObject } from "./mrkdwn.js";
import { Checkboxes, Chips, type Field, Select } from "./pickers.js";
import { useOpenLink, withEmoji } from "./tokens.js";

const INPUT_TYPES: Record<string, string> = {
  email_text_input: "email",
  url_text_input: "url",
  datepicker: "date",
};

/** Slack cannot mark a field as code, so its label has to tell. */
const CODE_LABEL = /\b(yaml|json|sql|mocks)\b/i;

export function ControlView({ placed, form, id }: { placed: Placed; form: Form; id?: string }): ReactNode {
  const { send } = useSession();
  const openLink = useOpenLink();
  const [unconfirmed, setUnconfirmed] = useState<Entries>();
  const [isSending, setSending] = useState(false);
  const { block, control } = placed;

  async function commit(entries: Entries): Promise<void> {
    setUnconfirmed(undefined);
    form.enter(entries);
    if (!dispatches(block)) return;
    setSending(true);
    const acknowledged = send({
      type: "act",
      surface: form.surface,
      block: block.block_id ?? "",
      action: control.action_id,
      entries,
    });
    if (control.url) openLink(control.url);
    await acknowledged;
    setSending(false);
  }
  const propose = (entries: Entries): void =>
    control.confirm ? setUnconfirmed(entries) : void commit(entries);
  const field: Field = {
    id,
    control,
    entry: entryOf(placed, form.entries),
    placeholder: control.placeholder && withEmoji(control.placeholder.text),
    choose: (entry) => propose(withEntry(form.entries, placed, entry)),
  };

  function widget(): ReactNode {
    const { type } = control;
    if (type === "button") {
      return (
        <button
          className={`button ${control.style ?? ""}`}
          data-control={nameOf(control)}
          // A disabled button would lose the focus.
          aria-disabled={isSending}
          onClick={() => isSending || propose(form.entries)}
        >
          {withEmoji(control.text?.text ?? "")}
        </button>
      );
    }
    if (type === "checkboxes") return <Checkboxes {...field} />;
    if (type === "file_input") return <FilePicker {...field} />;
    if (type === "datetimepicker") return <DateTimePicker {...field} />;
    if (type.endsWith("select")) return <Select {...field} />;
    if (type === "datepicker") return <TextField {...field} />;
    const onEnter = dispatches(block) ? () => propose(form.entries) : form.submit;
    return (
      <TextField
        {...field}
        isCode={CODE_LABEL.test(block.label?.text ?? "")}
        choose={(text) => form.enter(withEntry(form.entries, placed, text))}
        onEnter={onEnter}
      />
    );
  }

  return (
    <>
      {widget()}
      {unconfirmed && control.confirm && (
        <ConfirmDialog
          confirm={control.confirm}
          onYes={() => void commit(unconfirmed)}
          onNo={() => setUnconfirmed(undefined)}
        />
      )}
    </>
  );
}

function TextField({
  id,
  control,
  entry,
  placeholder,
  choose,
  isCode,
  onEnter,
}: Field & { isCode?: boolean; onEnter?: () => void }): ReactNode {
  const value = typeof entry === "string" ? entry : "";
  const shared = { id, placeholder, value, className: isCode ? "field code" : "field", spellCheck: !isCode };
  if (control.multiline) return <textarea {...shared} onChange={(event) => choose(event.target.value)} />;
  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.key === "Enter" && !event.nativeEvent.isComposing) onEnter?.();
  };
  return (
    <input
      {...shared}
      type={INPUT_TYPES[control.type] ?? "text"}
      autoComplete="off"
      onKeyDown={onKeyDown}
      onChange={(event) => choose(event.target.value)}
    />
  );
}

function FilePicker({ id, control, entry, choose }: Field): ReactNode {
  const { upload } = useSession();
  const files = entry as SlackFile[];
  const isSingle = control.max_files === 1;
  async function add(input: HTMLInputElement): Promise<void> {
    const added = await upload([...(input.files ?? [])]);
    // The chips show what was chosen, and the same file can be chosen again.
    input.value = "";
    choose(isSingle ? added : [...files, ...added]);
  }
  return (
    <>
      <Chips labels={files.map(({ name }) => name)} onRemove={(index) => choose(files.toSpliced(index, 1))} />
      <label className="button upload">
        Upload a file
        <input id={id} type="file" multiple={!isSingle} onChange={({ target }) => void add(target)} />
      </label>
    </>
  );
}

function DateTimePicker({ id, entry, choose }: Field): ReactNode {
  const initial = typeof entry === "number" ? DateTime.fromSeconds(entry).toFormat("yyyy-MM-dd'T'HH:mm") : "";
  return (
    <input
      id={id}
      className="field"
      type="datetime-local"
      defaultValue={initial}
      onChange={({ target }) => choose(target.value && Date.parse(target.value) / 1000)}
    />
  );
}

function ConfirmDialog({
  confirm,
  onYes,
  onNo,
}: {
  confirm: Confirm;
  onYes: () => void;
  onNo: () => void;
}): ReactNode {
  const footer = (
    <>
      <button className="button" onClick={onNo}>
        {confirm.deny.text}
      </button>
      <button className={`button ${confirm.style ?? "primary"}`} onClick={onYes}>
        {confirm.confirm.text}
      </button>
    </>
  );
  return (
    <Dialog title={confirm.title.text} onClose={onNo} footer={footer}>
      <TextObject text={confirm.text} />
    </Dialog>
  );
}
