# package.json pins DSH 0.1.0-rc.8 because the latest release, 0.1.5-rc.2, does not install:
# no available version of its dependency @deepseek-ai/dsh-acp-app matches ^0.1.5-rc.2.
nodeLinker: hoisted
# Left to float, these resolve to releases with which this host does not boot.
overrides:
  '@deepseek-ai/cordis': 4.0.1
  '@deepseek-ai/cordis-plugin-group': 1.0.1
  '@deepseek-ai/cordis-plugin-hmr': 1.0.16
  '@deepseek-ai/cordis-plugin-include': 1.0.6
  '@deepseek-ai/cordis-plugin-loader': 1.0.2
  '@deepseek-ai/cordis-plugin-timer': 1.1.3
  '@deepseek-ai/cosmokit': 1.8.2
  '@deepseek-ai/schemastery': 3.18.1
