// Builds the page from nodes and never from markup, so text stays text.

export type Child = Node | string | null | undefined | false | Child[];

const flatten = (child: Child): (Node | string)[] =>
  Array.isArray(child) ? child.flatMap(flatten) : child ? [child] : [];

/** `selector` is a tag and its classes, such as "span.badge.bad". */
export function h(selector: string, ...children: Child[]): HTMLElement {
  const [tag = "div", ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  element.append(...flatten(children));
  return element;
}

export function withAttributes<Target extends Element>(element: Target, attributes: Record<string, string>): Target {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

export const byId = (id: string): HTMLElement => document.getElementById(id) as HTMLElement;
