// Posts files of any size in batches. The watermark is held until the last one, so their order does not matter.
import { ApiError, batchRequest, call, messageOf } from "../app/api.js";
import { SECOND } from "../app/format.js";
import { sleep } from "../app/live.js";
import { Cutter } from "./cutter.js";
import { fileBytes, isZstd } from "./file_bytes.js";

const BATCH_BYTES = 1 << 20;
const MOST_ATTEMPTS = 60;

/** @typedef {{stream: string, source: string, signal: AbortSignal, took: (receipt: Receipt) => void, progress: (bytes: number) => void}} Upload */

/** @param {File} file @returns {AsyncGenerator<{body: ApiRequest["body"], firstLine: number, read: number, encoding?: string}>} */
async function* batchesOf(file) {
  // Browsers cannot unpack zstd, so such a file goes as one batch.
  if (await isZstd(file)) return yield { body: file, firstLine: 1, read: file.size, encoding: "zstd" };
  const cutter = new Cutter(BATCH_BYTES);
  for await (const { bytes, read } of fileBytes(file)) for (const batch of cutter.push(bytes)) yield { ...batch, read };
  yield { ...cutter.finish(), read: file.size };
}

/** @param {ApiRequest} request @param {AbortSignal} signal @returns {Promise<Receipt>} */
async function postPatiently(request, signal) {
  for (let attempt = 1; ; attempt++) {
    signal.throwIfAborted();
    try {
      return await call(request);
    } catch (error) {
      if (!(error instanceof ApiError && error.passes) || attempt === MOST_ATTEMPTS) throw error;
      await sleep(SECOND);
    }
  }
}

/** The keys make a retry, or a second upload of the same file, add nothing. @param {File} file @param {Upload} upload @param {number} before */
async function postFile(file, { stream, source, signal, took, progress }, before) {
  let number = 0;
  for await (const { body, firstLine, read, encoding } of batchesOf(file)) {
    const key = `${number++}-${file.size}-${file.lastModified}-${encodeURIComponent(file.name)}`.slice(0, 255);
    const headers = { "Idempotency-Key": key, ...(encoding && { "Content-Encoding": encoding }) };
    const receipt = await postPatiently({ ...batchRequest(stream, source, true), body, headers }, signal).catch(
      (error) => {
        // The server counts lines from the start of the batch.
        if (error.line) error.message = error.message.replace(/\b(line) \d+/i, `$1 ${firstLine + error.line - 1}`);
        throw error;
      },
    );
    took(receipt);
    progress(before + read);
  }
}

/** @param {Upload} upload */
export async function releaseWatermark({ stream, source, took }) {
  took(await postPatiently(batchRequest(stream, source), new AbortController().signal));
}

/** After a failure the watermark stays held, so that the rest can still follow. @param {File[]} files @param {Upload} upload */
export async function uploadFiles(files, upload) {
  let before = 0;
  for (const file of files) {
    await postFile(file, upload, before).catch((cause) => {
      throw new Error(`${file.name}: ${messageOf(cause)}`, { cause });
    });
    before += file.size;
  }
  await releaseWatermark(upload);
}
