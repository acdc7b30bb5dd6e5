// From what the user has written to a request. What is sure to be refused is refused here.
import { post } from "./api.js";
import { health } from "./connection.js";
import { schemaFrom } from "./extraction.js";
import { lengthOf } from "./marks.js";
import { Problem } from "./problems.js";

const MOST_CLAIM_BYTES = 1000;
const BLANK = /XXXXX|[_□▢☐⬜◻○◯▁]|[([【〔]\s*\??\s*[)\]】〕]/i;
const QUOTED = /“[^“”]*”|「[^「」]*」|《[^《》]*》|"[^"]*"/g;
const NOTE = /\([^()]*\)\s*$/; // the marks that it is worth, or a slot for a tick
const QUESTION_WORD =
  /[谁誰哪]|什[么麼]|怎[么麼样樣]|[为為如]何|多少|[几幾][岁歲个個点點天年月次]|是否|是不是|有[没沒]有/;
// With these a question word asks nothing, as in 谁也没来 and 他不知道谁来了.
const NOT_ASKING = /([谁誰哪]|什[么麼]|怎[么麼]).{0,3}[也都]|哪怕|知道|明白|[无無][论論]|不管|[没沒]有?(什|多少|[几幾])/;

function isQuestion(written) {
  const text = written.normalize("NFKC").replace(QUOTED, "“”").replace(NOTE, "").trim();
  if (/(\?|[吗嗎]。?)$/.test(text)) return true;
  return !/[。.!]$/.test(text) && QUESTION_WORD.test(text) && !NOT_ASKING.test(text);
}

function checkClaim(claim) {
  if (!/[\p{L}\p{N}]/u.test(claim)) throw new Problem("empty_claim");
  if (new Blob([claim]).size > MOST_CLAIM_BYTES) {
    throw new Problem("long_claim", { most: Math.floor(MOST_CLAIM_BYTES / 3) });
  }
  if (isQuestion(claim)) throw new Problem("question_as_claim");
}

/** `passage` is null for the served documents. */
export function check({ kind, question, options, passage }) {
  const { passage_characters: mostPassage, question_characters: most } = health.limits;
  if (passage !== null) {
    if (!passage.trim()) throw new Problem("no_passage_given");
    if (lengthOf(passage) > mostPassage) throw new Problem("long_passage", { most: mostPassage });
  }
  if (!question) throw new Problem("no_question_given");
  if (kind === "claim") return checkClaim(question);
  if (kind === "extraction") return void schemaFrom(question);
  if (lengthOf(question) > most) throw new Problem("long_question", { most });
  if (kind === "blank" && !BLANK.test(question.normalize("NFKC"))) throw new Problem("no_blank");
  if (kind === "choice" && (options.length < 2 || options.length > 8)) {
    throw new Problem("option_count", { count: options.length });
  }
}

export function answerTo({ kind, question, options, passage }, signal) {
  if (kind === "claim") {
    // A blank title, or the id would be searched as one.
    const documents = passage === null ? null : [{ id: "passage", title: " ", text: passage }];
    return post("verify", { claim: question, documents }, signal);
  }
  if (kind === "extraction") return post("extract", { text: passage, schema: schemaFrom(question) }, signal);
  const body = { question, ...(passage !== null && { passage }) };
  if (kind === "choice") body.options = options.map((option) => option.text);
  return post("answer", body, signal);
}
