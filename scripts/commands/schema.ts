import { print } from '../output/terminal.ts';
import { schemaText } from '../registry/schema-file.ts';

export const schema = (): void => print(schemaText());
