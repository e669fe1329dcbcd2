#include <stdbool.h>
#include <stdio.h>

#include <readline/history.h>
#include <readline/readline.h>

// Strict concurrency refuses C globals, so readline's are reached through these.
static inline void shim_configure(const char *name, rl_completion_func_t *complete, char *word_breaks,
                                  const char *quotes) {
  rl_readline_name = name;
  rl_attempted_completion_function = complete;
  rl_completer_word_break_characters = word_breaks;
  rl_completer_quote_characters = quotes;
  // Standard output is for results, which may be going to a file.
  rl_outstream = stderr;
}

static inline const char *shim_line(void) { return rl_line_buffer; }
static inline int shim_open_quote(void) { return rl_completion_quote_character; }

static inline void shim_skip_file_completion(bool without_space) {
  rl_attempted_completion_over = 1;
  rl_completion_suppress_append = without_space;
}

// Shows a line above the one being typed, which is then drawn again behind a new prompt.
static inline void shim_announce(const char *line, const char *prompt) {
  rl_clear_visible_line();
  if (*line) fprintf(rl_outstream, "%s\n", line);
  rl_set_prompt(prompt);
  rl_forced_update_display();
}

// Takes the terminal again after a stop, in which it may have changed its size, and draws the line anew.
static inline void shim_resume(void) {
  rl_prep_terminal(true);
  rl_reset_screen_size();
  fputc('\r', rl_outstream);
  rl_forced_update_display();
}
