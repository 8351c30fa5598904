import js from "@eslint/js";
import globals from "globals";

const IN_BROWSER = ["templates/assets/*.js"];

export default [
  js.configs.recommended,
  { ignores: IN_BROWSER, languageOptions: { globals: globals.node } },
  { files: IN_BROWSER, languageOptions: { globals: globals.browser } },
];
