// What the server answers.

/** @typedef {{user: string, oversees: boolean, chooses_name: boolean}} Viewer */
/** @typedef {{name: string, type: string, comment?: string | null}} Column */
/** @typedef {(string | null)[]} Row */
/** @typedef {{rows: number | null, files: number | null, bytes: number | null}} Size */
/** @typedef {{name: string, values: string[], created: number, location: string | null, size: Size}} Partition */
/** @typedef {{count: number, partitions: Partition[]}} PartitionPage */
/** @typedef {{keywords: string[], functions: {name: string, signature?: string, docs?: string}[]}} Words */

/**
 * @typedef {object} Table
 * @property {string} kind
 * @property {string | null} comment
 * @property {Column[]} columns
 * @property {Column[]} partition_keys
 * @property {Storage | null} storage Null for one who may read only some columns.
 */

/**
 * @typedef {object} Storage
 * @property {string | null} owner
 * @property {number} created
 * @property {string | null} location
 * @property {string} input_format
 * @property {string} serde
 * @property {number} buckets
 * @property {string[]} bucket_columns
 * @property {string | null} view_text
 * @property {[string, string][]} properties
 * @property {[string, string][]} serde_properties
 */

/** @typedef {"pending" | "running" | "fetching" | "finished" | "failed" | "cancelled" | "timed_out"} State */

/**
 * @typedef {object} Summary
 * @property {string} id
 * @property {string} session
 * @property {string} user
 * @property {string} database
 * @property {string} opening
 * @property {State} state
 * @property {number} started
 * @property {number} seconds
 * @property {number | null} rows
 * @property {boolean} is_whole
 * @property {[number, number]} scanned
 */

/** @typedef {{message: string, hint: string | null, code: number | null, place: [number, number] | null}} Fault */
/** @typedef {{statement: string, error: Fault | null, log: string[], stages: Stage[], tasks: number[][]}} Details */
/** @typedef {{summary: Summary, details: Details}} Query */
/** @typedef {Query & {handle: string, columns: Column[]}} Result */

/**
 * @typedef {object} Stage
 * @property {number} number
 * @property {string} title
 * @property {string | null} target
 * @property {number[]} parents
 * @property {"waiting" | "started" | "done"} phase
 * @property {Vertex[]} vertices
 */

/** @typedef {{name: string, inputs: [number, string][], operators: Operator[]}} Vertex */

/**
 * @typedef {object} Operator
 * @property {string} title
 * @property {string[]} lines
 * @property {number | null} rows
 * @property {number | null} seconds
 * @property {number} spilled
 * @property {[number, number] | null} scanned
 * @property {boolean | null} is_over
 */

export {};
