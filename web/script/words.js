import { preferences } from "./preferences.js";

/** Both languages stand side by side in the code, so that neither is forgotten in a change. */
export function say(english, chinese) {
  return preferences.language === "zh" ? chinese : english;
}

/** The same for what oomcast has worded. */
export function pick(both) {
  return say(both.en, both.zh);
}
