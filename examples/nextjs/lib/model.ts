// Stands in for a call to a language model: its cost is known only once it has answered.

export const MAX_WORDS = 30;

export async function summarize(text: string): Promise<{ summary: string; wordsUsed: number }> {
  const [firstSentence = ""] = text.trim().split(/(?<=[.!?])\s/);
  const words = firstSentence.split(/\s+/).filter(Boolean).slice(0, MAX_WORDS);
  if (words.length === 0) throw new Error("The model gave no answer");
  return { summary: words.join(" "), wordsUsed: words.length };
}
