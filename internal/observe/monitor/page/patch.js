// Updates the page in place, and leaves the reader's selection, focus, open details and scroll as they are.

// complete turns false during a patch that has to spare selected text.
let complete;

function selected(node) {
  const selection = getSelection();
  // While the button is down, a caret is the start of a selection.
  if (!selection.rangeCount || (selection.isCollapsed && !document.body.matches(":active"))) return false;
  return selection.getRangeAt(0).intersectsNode(node);
}

// keyed names each child by its id, or else by its tag and class, and numbers those that are alike.
function keyed(parent) {
  const seen = new Map();
  return new Map([...parent.childNodes].map((node) => {
    const name = node.id || `${node.nodeName}.${node.classList ?? ""}`;
    seen.set(name, (seen.get(name) ?? 0) + 1);
    return [`${name} ${seen.get(name)}`, node];
  }));
}

function updateAttributes(element, wanted) {
  for (const name of element.getAttributeNames()) {
    if (name !== "open" && !wanted.hasAttribute(name)) element.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (element.getAttribute(name) !== value) element.setAttribute(name, value);
  }
}

function updateChildren(parent, wanted) {
  const old = keyed(parent);
  const children = [...keyed(wanted)].map(([key, child]) => old.has(key) ? update(old.get(key), child) : child);
  const kept = new Set(children);
  for (const child of old.values()) {
    if (kept.has(child)) continue;
    if (selected(child)) complete = false;
    else child.remove();
  }

  let next = parent.firstChild;
  for (const child of children) {
    while (next && !kept.has(next)) next = next.nextSibling;
    // A node that moves loses its focus and selection, so the others move around such a one.
    const stays = child === next || child.contains(document.activeElement) || selected(child);
    if (!stays) parent.insertBefore(child, next);
    next = child.nextSibling;
  }
}

function update(node, wanted) {
  if (node.isEqualNode(wanted)) return node;
  if (node instanceof Element) {
    updateAttributes(node, wanted);
    updateChildren(node, wanted);
  } else if (selected(node)) {
    complete = false;
  } else {
    node.data = wanted.data;
  }
  return node;
}

// anchor returns the first card in view, once the reader has scrolled into the cards.
function anchor(root) {
  const cards = [...root.querySelectorAll("article")];
  if (cards[0]?.getBoundingClientRect().top < 0) return cards.find((card) => card.getBoundingClientRect().bottom > 0);
}

// patch makes root like wanted. It returns false if it has left selected text as it was.
export function patch(root, wanted) {
  const card = anchor(root);
  const top = card?.getBoundingClientRect().top;

  complete = true;
  update(root, wanted);

  // What grows or shrinks above the reader must not move what is in view. Not every browser sees to that.
  const shift = card?.isConnected ? card.getBoundingClientRect().top - top : 0;
  if (Math.abs(shift) >= 1) scrollBy(0, shift);
  return complete;
}
