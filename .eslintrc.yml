root: true
extends: eslint:recommended
parserOptions: {ecmaVersion: 2020}
env: {es6: true, browser: true}
rules:
  eqeqeq: error
  indent: [error, 4]
  max-len: [error, 120]
  prefer-const: error
  semi: error
overrides:
  - files: tests/programs/*.js
    env: {node: true}
