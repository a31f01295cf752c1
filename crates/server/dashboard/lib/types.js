// The fields of the API's replies that the page reads. Only the type checker loads this file.

/**
 * @typedef {{ person: string, name: string | null, kind: string, status: string, due: string | null }} Entry
 * @typedef {{ relevance: number, signals: { name: string, value: number, weight: number }[],
 *   strength_factor: number, zone_factor: number }} Explanation
 * @typedef {{ id: string, text: string, at: string, kind: string, zone: string, tier: string, state: string,
 *   importance: number, strength: number, stability: number, recalls: number, revision: number,
 *   key: string | null, why: string | null, scope: string | null, session: string | null, speaker: string | null,
 *   pinned: boolean, masked: boolean, tainted: boolean, tags: string[], meta: object, derived_from: string[],
 *   merged_into: string | null, entry?: Entry | null, said_in?: string, scheduled?: boolean, score?: number,
 *   explain?: Explanation | null }} Memory
 * @typedef {Memory & { supersedes?: string[] }} Updated
 * @typedef {Memory & { outcome: string, supersedes: string[], conflicts: unknown[] }} Written
 * @typedef {{ points: { at: string, strength: number }[], reviews: string[], dormant_from: string | null,
 *   dormant_below: number }} Plot
 * @typedef {{ versions: Memory[], revisions: { revision: number, text: string }[] }} History
 * @typedef {{ relation: string, from: string, memory: Memory }} Neighbour
 * @typedef {{ newer: Memory, older: Memory, difference: string }} Dispute
 * @typedef {{ person: string, name: string | null, entries: number, messages: number }} Person
 * @typedef {{ entries: Memory[], sayings: Memory[], topics: string[], last_seen: string | null }} Profile
 * @typedef {{ memories: number, pinned: number, states: Record<string, number>, kinds: Record<string, number>,
 *   zones: Record<string, { memories: number }>, scopes: Record<string, number>, activity: number[] }} Stats
 * @typedef {{ name: string, state: string, reason: string | null, dimensions: number | null,
 *   precision: string | null, download: { file: string, done: number, total: number } | null }} Model
 * @typedef {{ version: string, memories: number, pending: number, backlog: { vectors: number }, model: Model,
 *   failures: { last: string | null }, unerased: { since: string, memories: number } | null }} Status
 * @typedef {{ enabled: boolean, feeling: string, experience: number, feelings: Record<string, number> }} Mood
 * @typedef {{ name: string, help: string, type: string, choices: string[], default: string | null, live: boolean,
 *   value: string | number | boolean | string[] | null, source: string }} Setting
 * @typedef {{ id: string, text: string, at: string, kind: string, zone: string, scope: string | null,
 *   importance: number, strengths: number[], dormant_in_days: number | null, place: number[],
 *   cluster: number }} Star
 * @typedef {{ terms: string[], place: number[], radius: number, stars: number }} Cluster
 * @typedef {{ from: number, to: number, relation: string, weight: number }} Line
 * @typedef {{ stars: Star[], clusters: Cluster[], links: Line[], total: number, days: number[],
 *   semantic: boolean }} StarMap
 */

export {};
