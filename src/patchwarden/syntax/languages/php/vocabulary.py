"""PHP's keywords, and the functions that reach outside the program."""

KEYWORDS = frozenset(
    """abstract and array as break callable case catch class clone const continue declare default
    die do echo else elseif empty enddeclare endfor endforeach endif endswitch endwhile enum eval
    exit extends false final finally fn for foreach function global goto if implements include
    include_once instanceof insteadof interface isset list match namespace new null or parent print
    private protected public readonly require require_once return self static switch throw trait
    true try unset use var while xor yield bool int float string void mixed never object
    iterable""".split()
)

POWERS = {
    "ends the process": "exit die posix_kill register_shutdown_function",
    "starts a program": "` system exec shell_exec passthru popen proc_open pcntl_exec pcntl_fork "
    "mail putenv",
    "opens a socket": "fsockopen pfsockopen stream_socket_client stream_socket_server "
    "socket_create socket_connect curl_init curl_exec ftp_connect",
    "evaluates text": "eval assert create_function call_user_func call_user_func_array "
    "unserialize include include_once require require_once extract dl FFI",
}
"""What code can do with some names. A function's name has any case."""
