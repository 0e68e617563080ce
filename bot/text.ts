// Slack wraps links and mentions in angle brackets, and encodes three characters. This undoes both.

const wrapped = /<([@#!][^<>|]*|[a-z][a-z\d+.-]*:[^<>|]*)(?:\|([^<>]*))?>/gi;

const decodeEntities = (text: string): string =>
  text.replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&amp;", "&");

/** A message as its writer saw it, with the address beside a link that has words of its own. */
export const decodeText = (text: string): string =>
  decodeEntities(
    text.replace(wrapped, (_, target: string, label?: string) => {
      const typed = typedForm(target, label);
      const hasOwnWords = label && typed === target && label !== target && !label.endsWith("…");
      return hasOwnWords ? `${label} (${target})` : typed;
    }),
  );

/** Unwraps all but mentions of people, whose ids may yet be needed. Entities stay encoded. */
export const unwrapLinks = (text: string): string =>
  text.replace(wrapped, (whole, target: string, label?: string) =>
    target.startsWith("@") ? whole : typedForm(target, label),
  );

function typedForm(target: string, label?: string): string {
  if (/^[@#]/.test(target)) return label ? target.charAt(0) + label : target;
  if (target.startsWith("!")) return label || `@${target.replace(/^!(subteam\^)?/, "")}`;
  if (/^(mailto|tel):/i.test(target)) return target.replace(/^\w+:/, "");
  // Slack puts a scheme before a bare host name.
  return label && target.replace(/^https?:\/\//, "") === label ? label : target;
}
