// The values of a "plain" entry: one that works without dotmcp. A reference that the tool cannot resolve by itself is
// replaced by the value that it has now.

import type { ServerFields } from '../../registry/schema.ts';
import { valuesOf } from '../../registry/secrets.ts';
import { tableOf } from '../../system/data.ts';
import { toUserError, UserError } from '../../system/errors.ts';
import type { Machine } from '../../system/machine.ts';
import { formatReferences, joinText, literal, resolveParts, type ValuePart } from '../../system/references.ts';
import { holdsSecret } from '../../system/secrets/find.ts';
import { isSecretName } from '../../system/secrets/names.ts';
import { type Dialect, isEnvOrHeader, looksLikeVariableName, type ValueSlot } from '../dialect.ts';
import type { Tool } from '../tool.ts';

/** Gives the present value of a reference, or throws the reason why it has none. */
export type PresentValue = (reference: ValuePart) => string;

/** Resolves the secrets and commands of these servers, one at a time, since a password manager may prompt. */
export async function presentValues(servers: readonly ServerFields[], machine: Machine): Promise<PresentValue> {
  const values = new Map<string, string | UserError>();
  for (const part of servers.flatMap(valuesOf).flatMap(({ parts }) => parts)) {
    const key = formatReferences([part]);
    if ((part.kind === 'secret' || part.kind === 'command') && !values.has(key))
      values.set(key, await resolveParts([part], machine).catch(toUserError));
  }
  const variable = ({ name, fallback }: { name: string; fallback?: string }): string | UserError =>
    (fallback === undefined ? machine.env[name] : machine.env[name] || fallback) ??
    new UserError(
      'missing-variable',
      `The entry would have to hold the value of ${name}, which is not set. Export it.`,
    );
  return (reference) => {
    const key = formatReferences([reference]);
    const value = reference.kind === 'variable' ? variable(reference) : values.get(key);
    if (typeof value === 'string') return value;
    throw value ?? new UserError('invalid-value', `It is switched off, so ${key} was not resolved.`);
  };
}

/** A reference whose present value went into an entry. */
export interface FixedValue {
  reference: ValuePart;
  isSecret: boolean;
}

/** The dialect of one plain entry. It records the values that it fixes. */
export class PlainDialect implements Dialect {
  readonly fixed: FixedValue[] = [];

  constructor(
    private readonly tool: Tool,
    private readonly presentValue: PresentValue,
    private readonly machine: Machine,
  ) {}

  read(text: string, slot: ValueSlot, key?: string): ValuePart[] {
    return this.tool.dialect.read(text, slot, key);
  }

  /** It keeps a variable where it can, so that the entry follows the variable as before. */
  write(value: readonly ValuePart[], slot: ValueSlot, key = ''): string | undefined {
    const kept = joinText(
      value.flatMap((part) => (part.kind === 'variable' ? part : literal(this.textOf([part], key)))),
    );
    return (
      this.spell(kept, slot, key) ??
      this.spell(
        kept.map((part) => this.withoutEmptyDefault(part)),
        slot,
        key,
      ) ??
      this.spell(literal(this.textOf(kept, key)), slot, key)
    );
  }

  /** The value as text, with no reference left. */
  textOf(value: readonly ValuePart[], key = ''): string {
    return value.map((part) => (part.kind === 'text' ? part.text : this.fix(part, key))).join('');
  }

  private fix(reference: ValuePart, key: string): string {
    const text = this.presentValue(reference);
    const isSecret = reference.kind !== 'variable' || [reference.name, key].some(isSecretName) || holdsSecret(text);
    this.fixed.push({ reference, isSecret: isSecret && text !== '' });
    return text;
  }

  /** `import` writes `${VAR:-}` for a tool's plain variable. While it is set, the two mean the same. */
  private withoutEmptyDefault(part: ValuePart): ValuePart {
    const isSet = part.kind === 'variable' && part.fallback === '' && this.machine.env[part.name] !== undefined;
    return isSet ? { kind: 'variable', name: part.name } : part;
  }

  private spell(value: readonly ValuePart[], slot: ValueSlot, key: string): string | undefined {
    return this.tool.dialect.write(value, slot, key) ?? this.spellAsByHand(value, slot, key);
  }

  /**
   * `apply` avoids forms that a tool gets wrong for some values, since it has the runner. Without that, such a form is
   * used if the tool reads it as meant and today's values are harmless.
   */
  private spellAsByHand(value: readonly ValuePart[], slot: ValueSlot, key: string): string | undefined {
    const { env } = this.machine;
    const passesText = (text: string): boolean => this.tool.dialect.write(literal(text), slot, key) !== undefined;
    const isHarmless = (part: ValuePart): boolean => {
      if (part.kind === 'variable') return !/["\\$\p{Control}]/u.test(env[part.name] ?? '');
      if (part.kind !== 'text') return false;
      return passesText(part.text) || (looksLikeVariableName(part.text) && env[part.text] === undefined);
    };
    // A tool that refuses even a dash under this key drops the key itself.
    if (!isEnvOrHeader(slot) || !passesText('-') || !value.every(isHarmless)) return undefined;
    const inShellSyntax = formatReferences(value);
    return [inShellSyntax, inShellSyntax.replace(/\$\{(\w+)\}/g, '{env:$1}')].find(
      (text) => formatReferences(this.readBack(text, slot, key)) === inShellSyntax,
    );
  }

  /** What the tool makes of this text as a variable or a header, once it is in an entry. */
  private readBack(text: string, slot: ValueSlot, key: string): ValuePart[] {
    const { tool } = this;
    const named = { [key]: text };
    const spec = slot === 'env' ? { command: 'any', env: named } : { url: 'https://any.example', headers: named };
    const { env, headers } = tool.read(tool.write(spec));
    return this.read(String(tableOf(slot === 'env' ? env : headers)[key]), slot, key);
  }
}
