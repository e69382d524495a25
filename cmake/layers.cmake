# The order of the source tree, which every build checks: see check_layers.cmake.
#
# Each list has the parts of one folder, from the bottom up. A file may include files of its own
# part, and of the parts before it. Parts that are joined by "|" may not include each other. "*"
# stands for the files directly in the folder that the list does not name.

set(layers_of_. include bpf|user)

set(layers_of_user base privsep system rules facts protocols preload inspect secrets sensor observe
  engine enforce output report audit learn broker pipeline cli)

# proxy/proxy.h says what each of these is for.
set(layers_of_user/broker common exchange grants decoy auth tap detect net http source supply
  lease sandbox proxy)

# engine.h says what each of these is for.
set(layers_of_user/engine alert.h|bounds.h engine.h common credentials destinations standing marks
  processes sandbox flow detect incidents exits *)

# hooks/ decodes what a thread does, observe/ reports it, and enforce/ holds and drops packets.
set(layers_of_bpf lib enforce observe hooks)

# observer.h says what each of these is for.
set(layers_of_user/observe common sandboxes containers credentials files sightings tasks names
  connections *)

set(layers_of_user/pipeline common analyser supervisor run|monitor|service)

# parts/ carries what the parsers of non_http/ and http/ find to the handler of http.h.
set(layers_of_user/protocols wire.h|randomness.h|content.h content http.h parts non_http http *)

set(layers_of_user/secrets matcher.h match discover.h discover redact.h redact vault.h vault mask.h
  mask decoy_list.h decoy_list.c)
