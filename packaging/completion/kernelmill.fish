# The program answers from its option tables. Nothing that is typed or offered is evaluated.
function __kernelmill_complete
    set -l words (commandline -opc)
    set -l typed (commandline -ct)
    set -l lines ($words[1] --complete $words[2..] "$typed" 2>/dev/null)
    set -l option (string match -r -- '^--[^=]*=' "$typed"; or echo '')
    set -l path (string replace -r -- '^--[^=]*=' '' "$typed")
    switch "$lines[1]"
        case files
            printf '%s\n' $option(__fish_complete_path "$path")
        case folders
            printf '%s\n' $option(__fish_complete_directories "$path")
        case words
            string join \n -- $lines[2..]
    end
end
complete --command kernelmill --no-files --arguments '(__kernelmill_complete)'
