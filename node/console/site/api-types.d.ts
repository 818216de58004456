// What each route takes and gives, read off the types that are generated from the OpenAPI document.

import type { paths } from '#api';

type Gives<Body> = { responses: { 200: { content: { 'application/json': Body } } } };
type Given<Part> = [NonNullable<Part>] extends [never] ? unknown : NonNullable<Part>;

export type Route = { [Path in keyof paths]: paths[Path]['get'] extends Gives<unknown> ? Path : never }[keyof paths];

export type Answer<Path extends Route> = paths[Path]['get'] extends Gives<infer Body> ? Body : never;

/** Those of the path and those of the query, together. */
export type Asked<Path extends Route> = Given<paths[Path]['get']['parameters']['path']> &
  Given<paths[Path]['get']['parameters']['query']>;
