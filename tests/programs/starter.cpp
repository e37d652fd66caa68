// `starter WAY PROGRAM ARGUMENT` starts a program in one of the ways that libc has, and exits as it does.
// `starter shell_rules` prints what `system` and `popen` do in their corner cases.
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <string>

namespace {

int status_of(pid_t child) {
  int status = 0;
  return ::waitpid(child, &status, 0) == child ? WEXITSTATUS(status) : 99;
}

int copy_output(FILE* stream, int (*close)(FILE*) = ::pclose) {
  for (int letter = 0; (letter = std::fgetc(stream)) != EOF;) std::putchar(letter);
  return close(stream);
}

/// The function is looked up, since glibc 2.28 lacks it.
int spawn_in_folder(char** list) {
  const auto add_chdir = reinterpret_cast<int (*)(posix_spawn_file_actions_t*, const char*)>(
      ::dlsym(RTLD_DEFAULT, "posix_spawn_file_actions_addchdir_np"));
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  add_chdir(&actions, list[1]);
  pid_t child = 0;
  return ::posix_spawn(&child, list[0], &actions, nullptr, list, environ) == 0 ? status_of(child) : 99;
}

void show(const char* what, long result) { std::printf("%s: %ld\n", what, result); }

void show_system_rules() {
  show("there is a shell", std::system(nullptr));
  show("exit status", std::system("echo $0 $#; exit 3"));
  show("death by signal", std::system("kill -TERM $$"));
  show("the caller ignores interrupts", std::system("kill -INT $PPID; kill -QUIT $PPID"));
  const char* const signals = "exec grep -E 'SigBlk|SigIgn' /proc/self/status";
  std::system(signals);
  std::signal(SIGQUIT, SIG_IGN);
  std::system(signals);

  pthread_t waiter{};
  const auto wait_long = [](void*) -> void* { return std::system("exec sleep 100") != 0 ? nullptr : stdin; };
  ::pthread_create(&waiter, nullptr, wait_long, nullptr);
  ::pthread_cancel(waiter);
  void* result = nullptr;
  ::pthread_join(waiter, &result);
  show("cancelled", static_cast<long>(result == PTHREAD_CANCELED));
  show("children left", ::waitpid(-1, nullptr, WNOHANG));
  show("interrupts are back", static_cast<long>(std::signal(SIGINT, SIG_DFL) == SIG_DFL));
}

void show_popen_rules() {
  for (const char* const mode : {"", "rw", "rb", "r+"}) show("bad mode", ::popen("true", mode) == nullptr ? errno : 0);
  FILE* const first = ::popen("cat; exit 4", "w");
  FILE* const second = ::popen("cat", "we");
  show("closed at exec", ::fcntl(::fileno(first), F_GETFD) * 10 + ::fcntl(::fileno(second), F_GETFD));
  show("descriptors", copy_output(::popen("ls /proc/self/fd", "r")));
  std::fputs("through the pipe\n", first);
  show("the first pipe ends though a later shell lives", ::pclose(first));
  show("second", ::pclose(second));
  show("fclose waits too", copy_output(::popen("echo read; exit 5", "r"), std::fclose));
  ::close(STDIN_FILENO);
  FILE* const onto_itself = ::popen("cat", "w");
  std::fputs("with no standard input of our own\n", onto_itself);
  show("closed input", ::pclose(onto_itself));
  std::signal(SIGCHLD, SIG_IGN);
  show("no status to be had", copy_output(::popen("exit 6", "r")));
}

}  // namespace

int main(int count, char** arguments) {
  std::setvbuf(stdout, nullptr, _IONBF, 0);
  if (count == 2) {
    show_system_rules();
    show_popen_rules();
    return 0;
  }
  char* const path = arguments[2];
  char** const list = &arguments[2];
  const std::string command = std::string(path) + " " + list[1];
  pid_t child = 0;
  const std::map<std::string, std::function<long()>> ways{
      {"execve", [&] { return ::execve(path, list, environ); }},
      {"execv", [&] { return ::execv(path, list); }},
      {"execvp", [&] { return ::execvp(path, list); }},
      {"execvpe", [&] { return ::execvpe(path, list, environ); }},
      {"execl", [&] { return ::execl(path, path, list[1], nullptr); }},
      {"execle", [&] { return ::execle(path, path, list[1], nullptr, environ); }},
      {"execlp", [&] { return ::execlp(path, path, list[1], nullptr); }},
      {"fexecve", [&] { return ::fexecve(::open(path, O_RDONLY | O_CLOEXEC), list, environ); }},
#if __GLIBC_PREREQ(2, 34)
      {"execveat", [&] { return ::execveat(::open("/", O_PATH | O_CLOEXEC), path + 1, list, environ, 0); }},
#endif
      {"syscall", [&] { return ::syscall(SYS_execve, path, list, environ); }},
      {"posix_spawn", [&] { return ::posix_spawn(&child, path, {}, {}, list, environ) == 0 ? status_of(child) : 99; }},
      {"posix_spawnp",
       [&] { return ::posix_spawnp(&child, path, {}, {}, list, environ) == 0 ? status_of(child) : 99; }},
      {"spawn_in_folder", [&] { return spawn_in_folder(list); }},
      {"system", [&] { return WEXITSTATUS(std::system(command.c_str())); }},
      {"popen", [&] { return WEXITSTATUS(copy_output(::popen(command.c_str(), "r"))); }}};
  const auto way = ways.find(arguments[1]);
  return way != ways.end() ? static_cast<int>(way->second()) : 98;
}
