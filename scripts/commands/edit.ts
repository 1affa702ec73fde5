// `edit`: opens a copy of one registry file in the user's editor, and saves it once it is valid. The registry's lock is
// taken only after the editor has closed.

import { applyPatch, structuredPatch } from 'diff';
import { TOOL_NAMES } from '../../generators/index.ts';
import { lineAndColumnAt } from '../../injectors/formats/document.ts';
import { chooseRegistry } from '../../injectors/intent.ts';
import { Draft } from '../../registry/edit/draft.ts';
import { saveRewrites, withRegistryLock } from '../../registry/edit/save.ts';
import { spliceServers, withServerList } from '../../registry/edit/splice-servers.ts';
import { rememberSecretsIn } from '../../registry/known-secrets.ts';
import { parseLayer, parseLayers, readRegistryText, readYamlText } from '../../registry/load.ts';
import { type LocalText, localItemFor, type RegistryFiles, withLocalFile } from '../../registry/local/read.ts';
import { starterLocalFile, writeLocalSchema } from '../../registry/local/starter.ts';
import { findServers, nameKey, type Server } from '../../registry/server.ts';
import { YamlFile } from '../../registry/yaml-file.ts';
import { hasCode, reworded, UserError } from '../../system/errors.ts';
import type { Machine } from '../../system/machine.ts';
import { displayPath, errorText } from '../../system/messages.ts';
import { findEditor, runEditor } from '../../system/os/editor.ts';
import { askYesOrNo, cancelled } from '../output/prompts.ts';
import { say, sayStatus } from '../output/status.ts';
import { canAsk, print, printJson } from '../output/terminal.ts';
import { changeRegistry, type EditOptions } from '../steps/change-registry.ts';
import { diffText } from './apply.ts';

/** The texts of the layers, and last that of the local file. */
type Texts = readonly LocalText[];

interface Opening {
  file: LocalText;
  /** What the editor shows first. */
  text: string;
  line: number;
}

function parseTexts(texts: Texts): RegistryFiles {
  const layers = texts.slice(0, -1).map(({ path, text = '' }) => ({ path, text }));
  return withLocalFile(parseLayers(layers, TOOL_NAMES), texts.at(-1) as LocalText, TOOL_NAMES);
}

const withText = (texts: Texts, path: string, text: string): Texts =>
  texts.map((file) => (file.path === path ? { path, text } : file));

/** What `parse` finds wrong, if anything. */
function mistakeIn(parse: () => unknown): UserError | undefined {
  try {
    parse();
    return undefined;
  } catch (error) {
    if (hasCode(error, 'invalid-registry', 'missing-anchor')) return error;
    throw error;
  }
}

function atItem(file: LocalText, text: string, index: number): Opening {
  const offset = new YamlFile(file.path, text).offsetOf(['mcp_servers', index]);
  return { file, text, line: lineAndColumnAt(text, offset).line };
}

/** A server that the local file does not mention yet gets an item there, for the user to fill in. */
function inLocalFile(files: RegistryFiles, name: string | undefined, { paths }: Machine): Opening {
  const { local } = files;
  const text = local.text ?? starterLocalFile(paths);
  if (name === undefined) return { file: local, text, line: 1 };
  const keys = [...local.items.keys()];
  if (keys.includes(nameKey(name))) return atItem(local, text, keys.indexOf(nameKey(name)));
  const [server] = findServers([name], files.registry.servers) as [Server];
  const withItem = spliceServers({ path: local.path, text: withServerList(text) }, [], [{ name: server.name }]);
  return atItem(local, withItem, keys.length);
}

function openingFor(files: RegistryFiles, name: string | undefined, options: EditOptions, machine: Machine): Opening {
  const item = name === undefined ? undefined : localItemFor(files, name);
  if (options.local || (item && !item.shared)) return inLocalFile(files, name, machine);
  const [server] = findServers(name === undefined ? [] : [name], files.registry.servers);
  const layer = files.layers.findLast(({ path }) => !server || path === server.file) as RegistryFiles['layers'][0];
  if (!server) return { file: layer, text: layer.text, line: 1 };
  if (item) say('note', [`${item.location} changes ${server.name} on this machine. --local opens that file.`]);
  const index = layer.servers.findIndex((each) => each.name === server.name);
  return atItem(layer, layer.text, index);
}

/** A registry with a mistake is opened too, since this is the command to correct it with. */
function openingForRepair(texts: Texts, name: string | undefined): Opening {
  const isBroken = ({ path, text = '' }: LocalText): boolean =>
    mistakeIn(() => parseLayer({ path, text }, TOOL_NAMES)) !== undefined;
  const file = texts.slice(0, -1).find(isBroken) ?? (texts.at(-1) as LocalText);
  const text = file.text ?? '';
  return { file, text, line: lineAndColumnAt(text, Math.max(text.indexOf(`name: ${name}`), 0)).line };
}

/** The edit, on top of whatever else has changed in the file since the editor opened. */
function mergedWith(now: string | undefined, { path, text: before }: LocalText, edited: string): string {
  if (now === before) return edited;
  const merged = before && now && applyPatch(now, structuredPatch(path, path, before, edited));
  if (merged) return merged;
  throw new UserError(
    'file-busy',
    `${displayPath(path)} was changed near the same lines while the editor was open, and is left alone.`,
  );
}

/** Opens the editor until the text is valid, or the user gives up. Undefined if nothing was changed. */
async function editUntilValid(
  draft: Draft,
  opening: Opening,
  open: () => boolean,
  validate: (text: string) => unknown,
): Promise<string | undefined> {
  for (;;) {
    const isAccepted = open();
    const text = draft.read();
    if (text === undefined || text === opening.text || text === opening.file.text) return undefined;
    if (!isAccepted) throw cancelled('The editor ended with an error.');
    const mistake = mistakeIn(() => validate(text));
    if (!mistake) return text;
    if (!canAsk()) throw mistake;
    say('error', [errorText(mistake)]);
    if (!(await askYesOrNo('Edit it again?', { byDefault: true }))) throw cancelled();
  }
}

/** The servers that an edit has removed, or may have switched off somewhere. */
function changedServers(before: RegistryFiles, after: RegistryFiles): Server[] {
  const reach = ({ name, enabled, only_tools, exclude_tools }: Server): string =>
    JSON.stringify([name, enabled, only_tools, exclude_tools]);
  const unchanged = new Set(after.registry.servers.map(reach));
  return before.registry.servers.filter((server) => !unchanged.has(reach(server)));
}

export async function edit(name: string | undefined, options: EditOptions, machine: Machine): Promise<void> {
  const { paths } = machine;
  const { registries } = await chooseRegistry(options, machine);
  const texts = [...registries.map(readRegistryText), { path: paths.localFile, text: readYamlText(paths.localFile) }];
  const mistake = mistakeIn(() => parseTexts(texts));
  if (mistake) say('warning', [errorText(mistake)]);
  const opening = mistake ? openingForRepair(texts, name) : openingFor(parseTexts(texts), name, options, machine);
  const { file } = opening;
  const { path } = file;
  const isLocal = path === paths.localFile;
  const editor = findEditor(machine);
  // While one layer is being corrected, another file may still be wrong.
  const validate = (text: string): unknown =>
    mistake && !isLocal ? parseLayer({ path, text }, TOOL_NAMES) : parseTexts(withText(texts, path, text));

  const draft = new Draft(file, opening.text, paths);
  if (isLocal) writeLocalSchema(paths);
  if (draft.isResumed) say('note', ['This goes on from your last edit, which was not saved.']);
  let isSaved = false;
  const afterSave = async (before: string | undefined, after: string): Promise<void> => {
    isSaved = true;
    draft.discard();
    if (!options.json) print(await diffText([{ live: { path, text: before, bytes: undefined }, after }], machine.env));
  };
  const done = [`Saved ${displayPath(path)}.`];
  const howToLimit = (): string => 'Leave it out.';

  try {
    const text = await editUntilValid(
      draft,
      opening,
      () => runEditor(editor, draft.path, opening.line, machine),
      validate,
    );
    if (text === undefined) {
      draft.discard();
      if (mistake) process.exitCode = mistake.exitCode;
      if (options.json) printJson({ registries: [] });
      return sayStatus('Nothing was changed.');
    }
    if (mistake) {
      // `changeRegistry` starts from a valid registry, so the correction is saved first.
      await withRegistryLock(paths, () => saveRewrites([{ path, before: file.text, after: text }], paths));
      await afterSave(file.text, text);
      return await changeRegistry(options, machine, (edited) => ({ edited, done, servers: [], howToLimit }));
    }
    await changeRegistry(options, machine, (files) => {
      const current = [...files.layers, files.local];
      const before = current.find((each) => each.path === path);
      if (!before) throw new UserError('file-busy', 'Another registry was applied while the editor was open.');
      const after = mergedWith(before.text, file, text);
      const edited = parseTexts(withText(current, path, after));
      rememberSecretsIn(edited.registry.servers, machine);
      const leaving = changedServers(files, edited);
      return { edited, done, servers: [], howToLimit, leaving, afterSave: () => afterSave(before.text, after) };
    });
  } catch (error) {
    if (isSaved) throw error;
    draft.keep();
    const again = hasCode(error, 'file-busy') ? '' : ' The same command goes on from it, unless you delete it.';
    throw reworded(error, (message) => `${message}\nYour edit is kept in ${displayPath(draft.path)}.${again}`);
  }
}
