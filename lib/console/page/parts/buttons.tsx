// The controls that change something. Each acts once, however it is clicked.
import type { VNode } from "preact";
import { useContext, useLayoutEffect, useRef, useState } from "preact/hooks";
import { type Act, type Outcome, perform, showOutcome } from "../state/outcomes.ts";
import { refresh } from "../state/resources.ts";
import { RowContext } from "./held-rows.ts";
import type { Parent } from "./text.tsx";

interface ButtonProps {
  label: string;
  isPrimary?: boolean;
  isOff?: boolean;
}

/** A key that is held down would click again. */
function ignoreRepeat(event: KeyboardEvent): void {
  if (event.repeat && event.key === "Enter") event.preventDefault();
}

/** It is never `disabled`, which would take the focus from it. */
function Button({ label, isPrimary, isOff, onPress }: ButtonProps & { onPress(): void }): VNode {
  const row = useContext(RowContext);
  const isInert = isOff || row.isGone;
  function onClick(event: MouseEvent): void {
    event.preventDefault();
    // The second click of a double-click may land on a button that the first one brought there.
    if (isInert || event.detail > 1) return;
    row.hold();
    onPress();
  }
  return (
    <button
      type="button"
      class={isPrimary ? "primary" : undefined}
      aria-disabled={isInert}
      onClick={onClick}
      onKeyDown={ignoreRepeat}
    >
      {label}
    </button>
  );
}

/** `title` heads its outcome. */
export function ActionButton({ title, act, ...button }: ButtonProps & { title: string; act: Act }): VNode {
  const [isBusy, setBusy] = useState(false);
  async function onPress(): Promise<void> {
    setBusy(true);
    await perform(title, act);
    setBusy(false);
  }
  return <Button {...button} isOff={isBusy || !!button.isOff} onPress={onPress} />;
}

export type Fields = Record<string, string | undefined>;

interface FormProps extends Parent {
  title: string;
  /** The label of the button that sends it. */
  verb: string;
  /** `formId` stays the same if the form is sent again after an error. */
  send(fields: Fields, formId: string): Promise<Outcome>;
}

/** An error shows in the form, which keeps what was typed. */
function FormDialog({ title, verb, send, children, onClose }: FormProps & { onClose(): void }): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const [formId] = useState(() => crypto.randomUUID());
  const [{ isBusy, error }, setState] = useState({ isBusy: false, error: "" });
  useLayoutEffect(() => dialog.current?.showModal(), []);

  async function onSubmit(event: SubmitEvent): Promise<void> {
    event.preventDefault();
    if (isBusy) return;
    setState({ isBusy: true, error: "" });
    const typed = [...new FormData(event.target as HTMLFormElement)];
    const fields = Object.fromEntries(typed.map(([name, value]) => [name, String(value).trim() || undefined]));
    try {
      showOutcome(title, await send(fields, formId));
      dialog.current?.close();
    } catch (failure) {
      setState({ isBusy: false, error: (failure as Error).message });
    }
    await refresh();
  }

  return (
    <dialog ref={dialog} aria-label={title} onClose={onClose}>
      <form onSubmit={onSubmit}>
        <h2>{title}</h2>
        {children}
        {error && (
          <p class="failure" role="alert">
            {error}
          </p>
        )}
        <div class="buttons">
          <button type="button" onClick={(event) => event.detail < 2 && dialog.current?.close()}>
            Cancel
          </button>
          <button
            type="submit"
            class="primary"
            aria-disabled={isBusy}
            onClick={(event) => event.detail > 1 && event.preventDefault()}
            onKeyDown={ignoreRepeat}
          >
            {verb}
          </button>
        </div>
      </form>
    </dialog>
  );
}

export function FormButton({ label, isPrimary = false, isOff = false, ...form }: ButtonProps & FormProps): VNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <Button label={label} isPrimary={isPrimary} isOff={isOff} onPress={() => setOpen(true)} />
      {isOpen && <FormDialog {...form} onClose={() => setOpen(false)} />}
    </>
  );
}

export const Field = ({ label, children }: Parent & { label: string }): VNode => (
  // biome-ignore lint/a11y/noLabelWithoutControl: the control is its child
  <label>
    <span>{label}</span>
    {children}
  </label>
);
