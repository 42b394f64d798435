// Runs in the page. `read` numbers what can be used; the others find an element by that number.
({
  read() {
    const usable = "a[href], button, input, select, textarea, summary, [role=button], [role=link], [role=tab], [role=checkbox], [role=menuitem], [contenteditable=true], [onclick]";
    const elements = [...document.querySelectorAll(usable)].filter((it) => it.checkVisibility()).slice(0, 200);
    window[Symbol.for("tiller")] = elements;
    const describe = (it, index) => {
      const label = it.ariaLabel || it.labels?.[0]?.innerText || it.innerText || it.placeholder || it.title || it.name || "";
      const state = it.type === "password" ? "" : it.checked ? "checked" : (it.getAttribute("href") ?? it.value ?? "");
      const kind = it.localName === "input" ? `input ${it.type}` : it.localName;
      return `[${index + 1}] ${kind} "${label.replace(/\s+/g, " ").trim().slice(0, 80)}" ${String(state).slice(0, 120)}`.trim();
    };
    const text = (document.body?.innerText ?? "").slice(0, 14000);
    return [document.title, location.href, "", text, "", ...elements.map(describe)].join("\n");
  },
  find(number) {
    const element = window[Symbol.for("tiller")]?.[number - 1];
    if (!element?.isConnected) throw `There is no element ${number}. Read the page again.`;
    element.scrollIntoView({ block: "center", behavior: "instant" });
    // There is one tab.
    element.removeAttribute("target");
    return element;
  },
  point(number) {
    const { x, y, width, height } = this.find(number).getClientRects()[0];
    return { x: x + width / 2, y: y + height / 2 };
  },
  // Says whether the text is still to be typed.
  focus(number, text) {
    const element = this.find(number);
    element.focus();
    if (element.localName !== "select") {
      element.select ? element.select() : getSelection().selectAllChildren(element);
      return true;
    }
    const option = [...element.options].find((it) => it.value === text || it.text.trim() === text);
    if (!option) throw `The options are: ${[...element.options].map((it) => it.text).join(", ")}.`;
    element.value = option.value;
    for (const name of ["input", "change"]) element.dispatchEvent(new Event(name, { bubbles: true }));
    return false;
  },
})
