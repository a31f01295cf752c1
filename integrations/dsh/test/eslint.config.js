import js from '@eslint/js'
import globals from 'globals'

export default [
  js.configs.recommended,
  { rules: { eqeqeq: 'error', 'no-shadow': 'error', 'no-var': 'error', 'prefer-const': 'error' } },
  { rules: { 'no-unused-vars': ['error', { ignoreUsingDeclarations: true }] } },
  { ignores: ['client.js'], languageOptions: { globals: globals.nodeBuiltin } },
  { files: ['client.js'], languageOptions: { sourceType: 'script', globals: globals.browser } },
]
