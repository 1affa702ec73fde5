// Preloaded by rehearse.ts. Each chunk's code cache is kept in the current folder, and grows with each run.
const { existsSync, readFileSync, writeFileSync } = require('node:fs');
const vm = require('node:vm');

process.setMaxListeners(0);
vm.Script = class extends vm.Script {
  constructor(source, { filename }) {
    super(source, { filename, cachedData: existsSync(filename) ? readFileSync(filename) : undefined });
    process.on('exit', () => writeFileSync(filename, this.createCachedData()));
  }
};
