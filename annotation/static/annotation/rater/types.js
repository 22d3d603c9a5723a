// @ts-check
/**
 * What the server sends; see annotation/rating/replies.py.
 *
 * @typedef {{low: number, high: number, continuous: boolean, values: number[], labels: string[]}} Scale
 * @typedef {{position: number, count: number, training: boolean, clips: string[],
 *   next_clips: string[], start: ?number}} Trial
 * @typedef {{prompt: string, scale: Scale, clip_names: string[], side_by_side: boolean,
 *   native_size: boolean, hdr: boolean, gate: string, max_dropped: number, max_drift: number,
 *   max_replays: number}} Task
 * @typedef {{answer: number, expected: ?number, close: ?boolean}} Feedback
 * @typedef {{question: string, options: string[]}} Question
 * @typedef {{outcome: string, title: string, message: string, code: string, note: string,
 *   url: string, button: string, fields: ?Record<string, string>}} Ending
 * @typedef {{step: string, text: string, quiz: Question[], attempt: number, attempts: number,
 *   gate: string, trial: Trial, task: Task, feedback?: Feedback, questions: Question[],
 *   ending: Ending}} State Only the fields of its step are there.
 * @typedef {{frames: number, dropped: number, stalls: number, hidden: number, drift: number,
 *   width: number, height: number}} Playback
 */
export {};
