"""Pure text processing: normalising, sentences, words, dates, secrets and transcripts."""
