"""Text in, values out: normalising, sentences, words, dates, secrets and transcripts."""
