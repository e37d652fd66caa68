// The reader's language and theme.

/** Browsers may refuse storage to a file, or in a private window. Then nothing is remembered. */
export function stored(area, name, value) {
  try {
    if (value !== undefined) window[area].setItem(`oomcast.${name}`, value);
    return window[area].getItem(`oomcast.${name}`);
  } catch {
    return value ?? null;
  }
}

/** All files share one store, and each has a language of its own to open in. */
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
