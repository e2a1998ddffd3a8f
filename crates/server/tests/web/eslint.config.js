import { createRequire } from "node:module";

// Unlike `import`, this looks in NODE_PATH.
const require = createRequire(import.meta.url);
const globals = require("globals");

const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML", "srcdoc"];

export default [
  require("@eslint/js").configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    rules: {
      eqeqeq: "error",
      "no-eval": "error",
      "no-implied-eval": "error",
      "no-restricted-properties": [
        "error",
        ...markup.map((property) => ({ property, message: "Data must stay text." })),
      ],
      "no-shadow": "error",
      "no-var": "error",
      "prefer-const": ["error", { destructuring: "all" }],
    },
  },
  { files: ["**/tests/**"], languageOptions: { globals: globals.node } },
];
