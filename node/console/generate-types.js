// Writes the API's types from the OpenAPI document of the binary that CREDENCE_BINARY names. They are never committed,
// so the console is always checked against the node that will serve it.

import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import openapiTS, { astToString } from 'openapi-typescript';

const binary = process.env.CREDENCE_BINARY;
if (!binary) {
  console.error('error: set CREDENCE_BINARY to the path that `make build` prints, or run `make lint-console`');
  process.exit(1);
}

const options = { rootTypes: true, rootTypesNoSchemaPrefix: true, defaultNonNullable: false };
const types = astToString(await openapiTS(await fetchDocument(), options));
mkdirSync('generated', { recursive: true });
writeFileSync('generated/api.d.ts', types);

/** From a node that runs only for this. */
async function fetchDocument() {
  const scratch = mkdtempSync(join(tmpdir(), 'credence-types-'));
  const folder = join(scratch, 'hive');
  const testnet = (...words) => execFileSync(binary, ['--dir', folder, 'testnet', ...words], { stdio: 'pipe' });
  testnet('up', '--nodes', '1', '--until-exit', String(process.pid));
  try {
    const { nodes } = JSON.parse(readFileSync(join(folder, 'testnet.json'), 'utf8'));
    const answer = await fetch(`${nodes[0].api}/openapi.json`);
    return JSON.parse(await answer.text(), withAllOf);
  } finally {
    testnet('down');
    rmSync(scratch, { recursive: true });
  }
}

/** The generator ignores the properties beside a `$ref`, which is where a variant has its tag. */
function withAllOf(_name, schema) {
  if (!schema?.$ref || !schema.properties) return schema;
  const { $ref, ...own } = schema;
  return { allOf: [{ $ref }, own] };
}
