// The reader's language and theme.

/** Reads a stored value, after setting it if `value` is given. A browser may refuse storage; then nothing is remembered. */
export function stored(area, name, value) {
  try {
    if (value !== undefined) window[area].setItem(`oomcast.${name}`, value);
    return window[area].getItem(`oomcast.${name}`);
  } catch {
    return value ?? null;
  }
}

/** All local files share one store, but each file opens in its own language. */
const languageKey = `language of ${location.pathname}`;
const darkSystem = matchMedia("(prefers-color-scheme: dark)");

export const preferences = {
  language: stored("sessionStorage", languageKey) ?? document.documentElement.lang,
  chosenTheme: stored("localStorage", "theme"),

  get theme() {
    return this.chosenTheme ?? (darkSystem.matches ? "dark" : "light");
  },

  switchLanguage() {
    this.language = stored("sessionStorage", languageKey, this.language === "zh" ? "en" : "zh");
  },

  switchTheme() {
    this.chosenTheme = stored("localStorage", "theme", this.theme === "dark" ? "light" : "dark");
  },

  apply() {
    document.documentElement.lang = this.language;
    document.documentElement.dataset.theme = this.theme;
  },

  onSystemChange(listener) {
    darkSystem.addEventListener("change", listener);
  },
};

/** A colour of the theme, for drawing on a canvas. */
export function colour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

/** Both languages are side by side in the code, so that a change to one reaches the other. */
export function say(english, chinese) {
  return preferences.language === "zh" ? chinese : english;
}

/** Picks from text that oomcast sent in both languages. */
export function pick(both) {
  return say(both.en, both.zh);
}
