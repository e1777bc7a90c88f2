#include "cli/shell_completion.h"

#include "base/fail.h"
#include "base/strings.h"
#include "reward/reward_kinds.h"

namespace rollmark::cli {
namespace {

/// The values to offer, parted by spaces. Empty where a file's name, or any text, may stand.
std::string choices_of(const CLI::Option& option) {
  if (option.check_lname("reward")) return joined(reward_kind_names(), " ");
  const std::string placeholder = replaced(option.get_type_name(), "[:N]", "");
  return placeholder.find('|') == std::string::npos ? "" : replaced(placeholder, "|", " ");
}

/// The body of a function that bash and zsh read alike. It sets `offers` from `command`,
/// `previous`, `current` and `position`.
std::string choosing_code(const CLI::App& program) {
  std::string commands = "help";
  std::string values;
  std::string flags;
  for (const CLI::App* command : program.get_subcommands({})) {
    const std::string& name = command->get_name();
    commands += ' ' + name;
    std::vector<std::string> own;
    for (const CLI::Option* option : command->get_options()) {
      const std::string flag = option->get_positional() ? name : "--" + option->get_lnames().at(0);
      if (!option->get_positional()) own.push_back(flag);
      if (const std::string choices = choices_of(*option); !choices.empty())
        values += fmt::format("    2-or-more/{}/{}/*) offers='{}' ;;\n", name, flag, choices);
    }
    flags += fmt::format("    2-or-more/{}/*/-*) offers='{}' ;;\n", name, joined(own, " "));
  }
  return fmt::format(R"(  [ "$position" -gt 1 ] && position=2-or-more
  case "$position/$command/$previous/$current" in
    1/*|*/help/help/*) offers='{}' ;;
{}{}  esac
)",
                     commands, flags, values);
}

std::string bash_script(const CLI::App& program) {
  return fmt::format(R"script(_rollmark() {{
  local position=$COMP_CWORD command=${{COMP_WORDS[1]}} offers=
  local previous=${{COMP_WORDS[COMP_CWORD-1]}} current=${{COMP_WORDS[COMP_CWORD]}}
{}  COMPREPLY=($(compgen -W "$offers" -- "$current"))
}}
complete -o default -F _rollmark rollmark
)script",
                     choosing_code(program));
}

std::string zsh_script(const CLI::App& program) {
  return fmt::format(R"script(#compdef rollmark
_rollmark() {{
  local position=$((CURRENT - 1)) command=${{words[2]}} offers=
  local previous=${{words[CURRENT-1]}} current=${{words[CURRENT]}}
{}  compadd -- ${{=offers}} || _files
}}
if [ "${{funcstack[1]}}" = _rollmark ]; then _rollmark "$@"; else compdef _rollmark rollmark; fi
)script",
                     choosing_code(program));
}

std::string fish_quoted(std::string_view text) {
  return "'" + replaced(replaced(text, "\\", "\\\\"), "'", "\\'") + "'";
}

std::string fish_script(const CLI::App& program) {
  std::string script = "complete -c rollmark -n __fish_use_subcommand -f -a help\n";
  for (const CLI::App* command : program.get_subcommands({})) {
    script += fmt::format("complete -c rollmark -n __fish_use_subcommand -f -a {} -d {}\n",
                          command->get_name(), fish_quoted(command->get_description()));
    for (const CLI::Option* option : command->get_options()) {
      const std::string choices = choices_of(*option);
      if (option->get_positional() && choices.empty()) continue;
      script += fmt::format("complete -c rollmark -n '__fish_seen_subcommand_from {}'",
                            command->get_name());
      if (!option->get_positional())
        script += fmt::format(" -l {}{}", option->get_lnames().at(0),
                              option->get_expected_min() > 0 ? " -r" : "");
      if (!choices.empty())
        script += fmt::format(" {}-a '{}'", option->check_lname("reward") ? "" : "-f ", choices);
      script += fmt::format(" -d {}\n", fish_quoted(option->get_description()));
    }
  }
  return script;
}

}  // namespace

std::string completion_script(const CLI::App& program, const std::string& shell) {
  if (shell == "bash") return bash_script(program);
  if (shell == "zsh") return zsh_script(program);
  if (shell == "fish") return fish_script(program);
  fail(ErrorCode::usage, "completion takes bash, zsh or fish, and was given \"{}\".",
       excerpt(shell));
}

}  // namespace rollmark::cli
