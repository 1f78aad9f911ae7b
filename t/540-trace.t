#!/usr/bin/perl
# --trace appends a run's spans as one line of OTLP JSON.

use strict;
use warnings;

use FindBin;
use lib "$FindBin::Bin/lib";
use JSON::PP ();
use SpacerunTest;
use Test::More;

my $file = "$OUTSIDE/trace.jsonl";
my ($TRACE, $PARENT) = ('1234abcd' x 4, '5678cdef' x 2);

sub requests { return map { JSON::PP->new->utf8->decode($_) } split /\n/, read_file($file) // '' }

sub spans_of { return @{ $_[0]{resourceSpans}[0]{scopeSpans}[0]{spans} } }

sub attributes_of { return { map { $_->{key} => $_->{value} } @{ $_[0]{attributes} } } }

# As spacerun, with the spans by name in {spans}.
sub traced {
    my $options = ref $_[0] ? shift : {};
    unlink $file;
    my $run = spacerun($options, '--trace', $file, @_);
    $run->{spans} = { map { $_->{name} => $_ } map { spans_of($_) } requests };
    return $run;
}

# The messages of opentelemetry-proto, as far as they are used. OTLP's JSON has lowerCamelCase
# keys, ids in hex, enums as numbers and 64-bit numbers as strings. Patterns match the JSON text.
my ($STRING, $INT64, $SPAN_ID) = (qr/\A"/, qr/\A"\d+"\z/, qr/\A"(?!0+")[0-9a-f]{16}"\z/);
my %MESSAGES = (
    Request       => { resourceSpans => ['ResourceSpans'] },
    ResourceSpans => { resource      => 'Resource', scopeSpans => ['ScopeSpans'] },
    Resource      => { attributes    => ['KeyValue'] },
    ScopeSpans    => { scope         => 'Scope', spans   => ['Span'] },
    Scope         => { name          => $STRING, version => $STRING },
    KeyValue      => { key           => $STRING, value   => 'AnyValue' },
    AnyValue      => { stringValue   => $STRING, intValue => $INT64, arrayValue => 'ArrayValue' },
    ArrayValue    => { values        => ['AnyValue'] },
    Status        => { message       => $STRING, code => qr/\A[0-2]\z/ },
    Span          => {
        traceId           => qr/\A"(?!0+")[0-9a-f]{32}"\z/,
        spanId            => $SPAN_ID,
        parentSpanId      => $SPAN_ID,
        traceState        => $STRING,
        name              => $STRING,
        kind              => qr/\A[1-5]\z/,
        startTimeUnixNano => $INT64,
        endTimeUnixNano   => $INT64,
        attributes        => ['KeyValue'],
        status            => 'Status',
    },
);

sub faults {
    my ($value, $type, $where) = @_;
    return "$where is unknown" unless $type;
    return map { faults($_, $type->[0], $where) } @$value if ref $type eq 'ARRAY';
    return JSON::PP->new->allow_nonref->encode($value) =~ $type ? () : "$where is malformed" if ref $type;
    return map { faults($value->{$_}, $MESSAGES{$type}{$_}, "$where.$_") } sort keys %$value;
}

sub is_otlp {
    my ($name) = @_;
    my @requests = requests;
    return is_deeply [ @requests ? faults(\@requests, ['Request'], '') : 'no line' ], [], $name;
}

subtest 'a run' => sub {
    my $before = time;
    my $run    = traced(qw(printenv TRACEPARENT));
    is_otlp 'is one valid request';
    is_deeply [ sort keys %{ $run->{spans} } ], [qw(run setup spacerun teardown)], 'of four spans';
    my ($whole, @parts) = @{ $run->{spans} }{qw(spacerun setup run teardown)};
    is_deeply [ map {"$_->{traceId} $_->{parentSpanId}"} @parts ], [ ("$whole->{traceId} $whole->{spanId}") x 3 ],
        'three are children of the first';
    ok !exists $whole->{parentSpanId} && !exists $whole->{status}, 'which has no parent, and no error';
    my @times = ("${before}000000000", $whole->{startTimeUnixNano},
        (map { @$_{qw(startTimeUnixNano endTimeUnixNano)} } @parts),
        $whole->{endTimeUnixNano}, (time + 2) . '000000000');
    is_deeply [ sort @times ], \@times, 'they follow each other within it, in Unix time';
    is $run->{out}, "00-$whole->{traceId}-$parts[1]{spanId}-01\n", 'the command can join the run span';
    is attributes_of((requests)[0]{resourceSpans}[0]{resource})->{'service.name'}{stringValue}, 'spacerun',
        'the service is named';
};

subtest 'many runs share a file' => sub {
    my $count = $SLOWDOWN > 1 ? 3 : 24;
    unlink $file;
    # Each line is longer than a page or a pipe's atomic write.
    $_->finish for map { start_spacerun('--trace', $file, 'true', $_, 'x' x 9000) } 1 .. $count;
    my %ids = map { $_->{spanId} => 1 } map { spans_of($_) } requests;
    is scalar keys %ids, 4 * $count, 'every line is whole, and every id is new';
};

if ($SLOWDOWN > 1) {
    done_testing;
    exit;
}

subtest 'TRACEPARENT' => sub {
    my $run = traced({ env => { TRACEPARENT => "00-$TRACE-$PARENT-00", TRACESTATE => 'a=b' } },
        qw(printenv TRACEPARENT));
    is_deeply [ @{ $run->{spans}{spacerun} }{qw(traceId parentSpanId traceState)} ], [ $TRACE, $PARENT, 'a=b' ],
        'is joined';
    is $run->{out}, "00-$TRACE-$run->{spans}{run}{spanId}-00\n", 'and its flags are passed on';
    is_otlp 'validly';
    is traced({ env => { TRACEPARENT => "01-$TRACE-$PARENT-01-more" } }, 'true')->{spans}{run}{traceId}, $TRACE,
        'a later version is joined too';
    for my $bad ('', "00-$TRACE", "ff-$TRACE-$PARENT-01", "00-\U$TRACE\E-$PARENT-01", "00-$TRACE-$PARENT-01-more",
        '00-' . '0' x 32 . "-$PARENT-01", "00-$TRACE-" . '0' x 16 . '-01')
    {
        my $span = traced({ env => { TRACEPARENT => $bad } }, 'true')->{spans}{spacerun};
        ok $span->{traceId} =~ /\A(?!$TRACE|0+\z)\w{32}\z/ && !$span->{parentSpanId}, "'$bad' starts a new trace";
    }
};

subtest 'every ending has its line' => sub {
    my @endings = (
        [ exited => 3, '-c', 'exit 3' ], [ timeout => 124, qw(-t 200ms sleep 90) ],
        [ 'exec-failed' => 127, 'no-such-program' ], [ 'setup-failed' => 125, qw(--ro /no/such/path true) ],
    );
    for (@endings) {
        my ($verdict, $status, @arguments) = @$_;
        my $span       = traced(@arguments)->{spans}{spacerun};
        my $attributes = attributes_of($span);
        is_deeply [ $attributes->{'spacerun.verdict'}{stringValue}, $attributes->{'process.exit.code'}{intValue},
            $span->{status}{code} ], [ $verdict, $status, 2 ], "$verdict is an error";
        is_otlp 'and valid';
    }
};

subtest 'arguments' => sub {
    my $span = traced('true', "a\n\"b\"", "\xff")->{spans}{spacerun};
    is_otlp 'that are not UTF-8 leave the line valid';
    is attributes_of($span)->{'process.command_args'}{arrayValue}{values}[1]{stringValue}, "a\n\"b\"", 'others are exact';
};

subtest 'the file' => sub {
    refused spacerun(qw(--trace /no/such/folder/trace echo ran)), qr{/no/such/folder}, 'must open before the run';
    fails spacerun(qw(-w --trace own -c), 'echo forged >>own'), qr/Read-only/, "can't be written by the command";
    succeeds spacerun(qw(-w -c), 'echo forged >>own'), 'as other files can';
};

done_testing;
